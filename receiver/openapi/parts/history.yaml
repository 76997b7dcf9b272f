paths:
  /1/history:
    get:
      operationId: listHistory
      tags: [History]
      summary: List the latest queries that people ran
      responses:
        '200':
          description: Up to 200, the newest first
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/HistoryEntry'}}}}
        default: *problem
  /1/history/{dataset}:
    parameters: [*dataset]
    post:
      operationId: addToHistory
      tags: [History]
      summary: Put a query first in the history, without running it
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Query'}}}}
      responses:
        '200': {description: The entry, content: {application/json: {schema: {$ref: '#/components/schemas/HistoryEntry'}}}}
        default: *problem
  /1/history/entries/{id}:
    parameters: [*id]
    delete:
      operationId: removeFromHistory
      tags: [History]
      summary: Take a query out of the history
      responses:
        '204': {description: It is gone}
        default: *problem

components:
  schemas:
    HistoryEntry:
      <<: *closed
      required: [id, dataset, query, ran_at]
      properties:
        id: *string
        dataset: {type: string, description: 'A slug, or __all__'}
        query: {allOf: [{$ref: '#/components/schemas/Query'}, {required: [start_time, end_time]}]}
        user: {type: string, description: With basic authentication}
        ran_at: *time
