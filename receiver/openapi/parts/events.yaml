paths:
  /1/events/{dataset}:
    parameters: [&target {name: dataset, in: path, required: true, schema: *string, description: Any name but __all__. It need not exist}]
    post:
      operationId: sendEvent
      tags: [Events]
      summary: Store one event
      parameters:
        - {name: X-Honeycomb-Event-Time, in: header, schema: *string, description: &when 'RFC 3339, or the time since 1970 in seconds or a decimal part of one. Now unless given'}
        - {name: X-Honeycomb-Samplerate, in: header, schema: *number, description: &rate '1 or more, or 0 for none'}
      requestBody:
        required: true
        content: {application/json: {schema: &event {$ref: '#/components/schemas/Event'}}, application/msgpack: {}}
      responses:
        '200': {description: It is stored}
        default: &refused {$ref: '#/components/responses/EventsError'}
  /1/batch/{dataset}:
    parameters: [*target]
    post:
      operationId: sendBatch
      tags: [Events]
      summary: Store many events
      requestBody:
        required: true
        content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/BatchedEvent'}}}, application/msgpack: {}}
      responses:
        '200':
          description: What became of each event, in order
          content:
            application/json:
              schema:
                type: array
                items: {<<: *closed, required: [status], properties: {status: {type: integer, enum: [202, 400]}, error: *string}}
        default: *refused

components:
  responses:
    EventsError:
      description: |
        - 400: the body, a header or the dataset is wrong
        - 401: the credentials are refused
        - 403: the Host or the Origin is refused. Only this one is a problem document
        - 404: the receiver is in no logs pipeline
        - 413: the body is too large
        - 422: the URL has a parameter
        - 503: the events were not stored
      headers:
        Retry-After: {schema: *integer, description: 'Seconds, with 503'}
      content:
        application/json: {schema: {<<: *closed, required: [error], properties: {error: *string}}}
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
  schemas:
    Event: {type: object, additionalProperties: true, description: Each field is a column}
    BatchedEvent:
      <<: *closed
      required: [data]
      properties:
        data: *event
        time: {anyOf: [*text, *number], description: *when}
        samplerate: {anyOf: [*text, *number], description: *rate}
