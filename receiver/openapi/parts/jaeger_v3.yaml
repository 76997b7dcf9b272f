paths:
  /api/v3/services:
    get:
      operationId: jaegerV3Services
      tags: &v3 [Jaeger v3]
      summary: List the services
      parameters: [*allowPartial]
      responses:
        '200':
          description: The names
          content: {application/json: {schema: {<<: *closed, required: [services], properties: {<<: *partial, services: *strings}}}}
        default: &error {$ref: '#/components/responses/JaegerV3Error'}
  /api/v3/operations:
    get:
      operationId: jaegerV3Operations
      tags: *v3
      summary: List a service's operations
      parameters:
        - {<<: &textParameter {in: query, schema: *string}, name: service, required: true}
        - {<<: *textParameter, name: spanKind, x-aliases: [span_kind]}
        - *allowPartial
      responses:
        '200':
          description: The operations
          content:
            application/json:
              schema:
                <<: *closed
                required: [operations]
                properties: {<<: *partial, operations: {type: array, items: {$ref: '#/components/schemas/JaegerOperation'}}}
        default: *error
  /api/v3/traces:
    get:
      <<: &search
        tags: *v3
        x-ignored-parameters: [query.rawTraces, query.raw_traces]
        parameters:
          - {<<: &timeParameter {in: query, required: true, schema: *time}, name: query.startTimeMin, x-aliases: [query.start_time_min]}
          - {<<: *timeParameter, name: query.startTimeMax, x-aliases: [query.start_time_max]}
          - {<<: *textParameter, name: query.serviceName, x-aliases: [query.service_name]}
          - {<<: *textParameter, name: query.operationName, x-aliases: [query.operation_name, query.span_name]}
          - {<<: *textParameter, name: query.attributes, description: A JSON object of strings}
          - {<<: *textParameter, name: query.durationMin, x-aliases: [query.duration_min], description: &duration Such as 1.5s or 500us}
          - {<<: *textParameter, name: query.durationMax, x-aliases: [query.duration_max], description: *duration}
          - name: query.searchDepth
            x-aliases: [query.search_depth, query.numTraces, query.num_traces]
            in: query
            schema: {<<: *integer, minimum: 0, maximum: 10000, default: 100}
          - *allowPartial
      operationId: jaegerV3Search
      summary: Search for traces
      responses: &traces
        '200':
          description: Whole traces. With none the status is 404
          content:
            application/json:
              schema: {<<: *closed, required: [result], properties: {<<: *partial, result: {$ref: '#/components/schemas/OTLPTraces'}}}
        default: *error
  /api/v3/trace-summaries:
    get:
      <<: *search
      operationId: jaegerV3Summaries
      summary: Search for traces, and summarize each
      responses:
        '200':
          description: The summaries
          content:
            application/json:
              schema:
                <<: *closed
                required: [summaries]
                properties: {<<: *partial, summaries: {type: array, items: {$ref: '#/components/schemas/TraceSummary'}}}
        default: *error
  /api/v3/traces/{id}:
    get:
      operationId: jaegerV3Trace
      tags: *v3
      summary: Get a trace
      x-ignored-parameters: [startTime, start_time, endTime, end_time, rawTraces, raw_traces]
      parameters: [{$ref: '#/components/parameters/TraceID'}, *allowPartial]
      responses: *traces
  /api/v3/dependencies:
    get:
      operationId: jaegerV3Dependencies
      tags: *v3
      summary: Count the calls between services
      parameters:
        - {<<: *timeParameter, name: startTime, x-aliases: [start_time]}
        - {<<: *timeParameter, name: endTime, x-aliases: [end_time]}
        - *allowPartial
      responses:
        '200':
          description: The calls
          content:
            application/json:
              schema:
                <<: *closed
                required: [dependencies]
                properties:
                  <<: *partial
                  dependencies:
                    type: array
                    items:
                      <<: *closed
                      required: [parent, child, callCount]
                      properties: {parent: *string, child: *string, callCount: &digits {type: string, pattern: '^-?[0-9]+$'}}
        default: *error

components:
  responses:
    JaegerV3Error:
      description: The statuses of a Problem, but a wrong parameter gives 400. Only 401 and 403 are problem documents
      content:
        application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}
        application/json:
          schema:
            <<: *closed
            required: [error]
            properties: {error: {<<: *closed, required: [httpCode, message], properties: {httpCode: *integer, message: *string}}}
  schemas:
    TraceSummary:
      <<: *closed
      required: [traceId, rootServiceName, rootOperationName, minStartTimeUnixNano, maxEndTimeUnixNano, spanCount, errorSpanCount,
                 orphanSpanCount, services]
      properties:
        <<: &spanCounts {spanCount: *integer, errorSpanCount: *integer}
        traceId: *string
        rootServiceName: *string
        rootOperationName: *string
        minStartTimeUnixNano: *digits
        maxEndTimeUnixNano: *digits
        orphanSpanCount: *integer
        services: {type: array, items: {<<: *closed, required: [name, spanCount, errorSpanCount], properties: {<<: *spanCounts, name: *string}}}
    OTLPTraces:
      <<: *closed
      description: OTLP's JSON, which leaves out a field that is zero or empty
      properties:
        resourceSpans:
          type: array
          items:
            <<: *closed
            properties:
              schemaUrl: *string
              resource:
                <<: *closed
                properties: &attributed
                  attributes: &keyValues {type: array, items: {$ref: '#/components/schemas/OTLPKeyValue'}}
                  droppedAttributesCount: *integer
              scopeSpans:
                type: array
                items:
                  <<: *closed
                  properties:
                    schemaUrl: *string
                    scope: {<<: *closed, properties: {<<: *attributed, name: *string, version: *string}}
                    spans: {type: array, items: {$ref: '#/components/schemas/OTLPSpan'}}
    OTLPSpan:
      <<: *closed
      required: [traceId]
      properties:
        <<: &context {<<: *attributed, traceId: *string, spanId: *string, traceState: *string, flags: *integer}
        parentSpanId: *string
        name: *string
        kind: *integer
        startTimeUnixNano: *digits
        endTimeUnixNano: *digits
        status: {<<: *closed, properties: {code: *integer, message: *string}}
        events: {type: array, items: {<<: *closed, properties: {<<: *attributed, name: *string, timeUnixNano: *digits}}}
        droppedEventsCount: *integer
        links: {type: array, items: {<<: *closed, properties: *context}}
        droppedLinksCount: *integer
    OTLPKeyValue: {<<: *closed, properties: {key: *string, value: &anyValue {$ref: '#/components/schemas/OTLPValue'}}}
    OTLPValue:
      <<: *closed
      maxProperties: 1
      properties:
        stringValue: *string
        boolValue: *boolean
        intValue: *digits
        doubleValue: {anyOf: [*number, {type: string, enum: ['NaN', Infinity, -Infinity]}]}
        bytesValue: {type: string, format: byte}
        arrayValue: {<<: *closed, properties: {values: {type: array, items: *anyValue}}}
        kvlistValue: {<<: *closed, properties: {values: *keyValues}}
