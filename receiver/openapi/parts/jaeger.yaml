paths:
  /api/services:
    get:
      <<: &older {tags: [Jaeger], x-ignored-parameters: [prettyPrint]}
      operationId: jaegerServices
      summary: List the services
      parameters: [*allowPartial]
      responses: &names
        '200': {description: The names, content: {application/json: {schema: {$ref: '#/components/schemas/JaegerNames'}}}}
        default: &error {$ref: '#/components/responses/JaegerError'}
  /api/services/{service}/operations:
    get:
      <<: *older
      operationId: jaegerOperationNames
      summary: List the names of a service's operations
      parameters: [{name: service, in: path, required: true, schema: *string}, *allowPartial]
      responses: *names
  /api/operations:
    get:
      <<: *older
      operationId: jaegerOperations
      summary: List a service's operations
      parameters:
        - {<<: &textParameter {in: query, schema: *string}, name: service, required: true}
        - {<<: *textParameter, name: spanKind, x-aliases: [span_kind]}
        - *allowPartial
      responses:
        '200': {description: The operations, content: {application/json: {schema: {$ref: '#/components/schemas/JaegerOperations'}}}}
        default: *error
  /api/traces:
    get:
      <<: *older
      operationId: jaegerSearch
      summary: Search for traces, or get several by id
      x-ignored-parameters: [prettyPrint, raw, lookback, span, spanLinks, view, uiFind, uiEmbed, uiSearchHideGraph,
                             uiTimelineCollapseTitle, uiTimelineHideMinimap, uiTimelineHideSummary]
      parameters:
        - {<<: *textParameter, name: service, description: Required without traceID}
        - {<<: *textParameter, name: operation}
        - {<<: *textParameter, name: tags, description: A JSON object of strings}
        - {name: tag, in: query, schema: *strings, description: 'KEY:VALUE'}
        - {<<: *textParameter, name: minDuration, description: &duration Such as 1.5s or 500us}
        - {<<: *textParameter, name: maxDuration, description: *duration}
        - {<<: &numberParameter {in: query, schema: {<<: *integer, minimum: 0}}, name: start, description: Microseconds since 1970. Two days before end unless given}
        - {<<: *numberParameter, name: end, description: Microseconds since 1970. Now unless given}
        - {name: limit, in: query, schema: {<<: *integer, minimum: 0, maximum: 10000, default: 100}}
        - {name: traceID, in: query, schema: *strings, description: In place of a search. Those that are not found are in errors}
        - *allowPartial
      responses: &traces
        '200': {description: Whole traces, content: {application/json: {schema: {$ref: '#/components/schemas/JaegerTraces'}}}}
        default: *error
  /api/traces/{id}:
    get:
      <<: *older
      operationId: jaegerTrace
      summary: Get a trace
      x-ignored-parameters: [prettyPrint, start, end, raw]
      parameters: [{$ref: '#/components/parameters/TraceID'}, *allowPartial]
      responses: *traces
  /api/dependencies:
    get:
      <<: *older
      operationId: jaegerDependencies
      summary: Count the calls between services
      parameters:
        - {<<: *numberParameter, name: endTs, description: Milliseconds since 1970. Now unless given}
        - {<<: *numberParameter, name: lookback, description: Milliseconds. 24 hours unless given}
        - {<<: *textParameter, name: service}
        - *allowPartial
      responses:
        '200': {description: The calls, content: {application/json: {schema: {$ref: '#/components/schemas/JaegerDependencies'}}}}
        default: *error
  /api/metrics/{kind}:
    get:
      <<: &unsupported
        tags: [Jaeger]
        summary: Not supported
        responses: {'501': *error, default: *error}
      operationId: jaegerMetrics
      parameters: [{name: kind, in: path, required: true, schema: *string}]
  /api/archive/{id}:
    post: {<<: *unsupported, operationId: jaegerArchive, parameters: [*id]}

components:
  parameters:
    TraceID: {name: id, in: path, required: true, schema: *string, description: '1 to 32 hex digits, or 16 bytes in base64'}
  responses:
    JaegerError:
      description: The statuses of a Problem, but a wrong parameter gives 400. Only 401 and 403 are problem documents
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        application/json:
          schema:
            <<: &envelope {<<: *closed, required: [data, total, limit, offset, errors]}
            properties:
              <<: &counts
                <<: *partial
                total: {<<: *integer, description: 'The length of data, but 0 for traces'}
                limit: *integer
                offset: *integer
                errors:
                  type: array
                  nullable: true
                  items: {<<: *closed, required: [code, msg], properties: {code: *integer, msg: *string, traceID: *string}}
              data: &nothing {<<: *strings, nullable: true, maxItems: 0, description: Always null}
  schemas:
    JaegerNames: {<<: *envelope, properties: {<<: *counts, data: *strings}}
    JaegerOperations: {<<: *envelope, properties: {<<: *counts, data: {type: array, items: {$ref: '#/components/schemas/JaegerOperation'}}}}
    JaegerTraces: {<<: *envelope, properties: {<<: *counts, data: {type: array, items: {$ref: '#/components/schemas/JaegerTrace'}}}}
    JaegerDependencies:
      <<: *envelope
      properties:
        <<: *counts
        data:
          type: array
          items: {<<: *closed, required: [parent, child, callCount], properties: {parent: *string, child: *string, callCount: *integer}}
    JaegerOperation: {<<: *closed, required: [name, spanKind], properties: {name: *string, spanKind: *string}}
    JaegerTrace:
      <<: *closed
      required: [traceID, spans, processes, warnings]
      properties:
        traceID: *string
        spans: {type: array, items: {$ref: '#/components/schemas/JaegerSpan'}}
        processes:
          type: object
          additionalProperties:
            <<: *closed
            required: [serviceName, tags]
            properties: {serviceName: *string, tags: &tags {type: array, items: {$ref: '#/components/schemas/JaegerTag'}}}
        warnings: *nothing
    JaegerSpan:
      <<: *closed
      description: Times are in microseconds
      required: [traceID, spanID, operationName, references, startTime, duration, tags, logs, processID, warnings]
      properties:
        <<: &ids {traceID: *string, spanID: *string}
        flags: *integer
        operationName: *string
        references:
          type: array
          items: {<<: *closed, required: [refType, traceID, spanID], properties: {<<: *ids, refType: {type: string, enum: [CHILD_OF, FOLLOWS_FROM]}}}
        startTime: *integer
        duration: *integer
        tags: *tags
        logs: {type: array, items: {<<: *closed, required: [timestamp, fields], properties: {timestamp: *integer, fields: *tags}}}
        processID: *string
        warnings: *nothing
    JaegerTag:
      <<: *closed
      required: [key, type, value]
      properties: {key: *string, type: {type: string, enum: [string, bool, int64, float64, binary]}, value: *value}
