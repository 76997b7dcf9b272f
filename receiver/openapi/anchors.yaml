# Shorthand for the files in parts/. It is not served.
x-anchors:
  - &closed {type: object, additionalProperties: false}
  - &string {type: string}
  - &strings {type: array, items: *string}
  - &integer {type: integer, format: int64}
  - &number {type: number, format: double}
  - &boolean {type: boolean}
  - &time {type: string, format: date-time}
  - &seconds {<<: *integer, description: Seconds since 1970}
  - &value {$ref: '#/components/schemas/Value'}

  # In a request, null is the same as leaving a field out.
  - &text {type: string, nullable: true}
  - &flag {type: boolean, nullable: true}
  - &whole {<<: *integer, nullable: true}
  - &list {type: array, nullable: true, maxItems: 100}
  - &column {type: string, minLength: 1}
  - &direction {<<: *text, enum: [ascending, descending, '', null], default: ascending}
  - &filters {<<: *list, items: {$ref: '#/components/schemas/Filter'}}
  - &filtering
    filters: *filters
    filter_combination: {<<: *text, enum: [AND, OR, '', null], default: AND}
  # The fields that say which rows a request is about.
  - &choosingRows
    <<: *filtering
    calculated_fields: {<<: *list, items: {$ref: '#/components/schemas/NamedExpression'}, description: Derived columns for this request alone}
    time_range: {<<: *whole, minimum: 1, description: 'Seconds, 7200 unless given. It cannot go with both start_time and end_time'}
    start_time: {<<: *whole, minimum: 0, description: 'Seconds since 1970, inclusive'}
    end_time: {<<: *whole, minimum: 1, description: 'Seconds since 1970, exclusive'}
  - &usageMode {<<: *flag, default: false, description: Ignore sample rates}
  # The fields of a query that a request for rows takes and ignores.
  - &summarizing
    calculations: {<<: *list, items: {$ref: '#/components/schemas/Calculation'}, description: COUNT unless given}
    formulas: {<<: *list, items: {$ref: '#/components/schemas/NamedExpression'}, description: 'Expressions over the calculations, which the reply has in their place'}
    breakdowns: {<<: *list, items: *column}
    granularity: {<<: *whole, minimum: 0, description: 'Seconds in a bucket, from a thousandth of the range to the range. Automatic if 0 or absent'}
    compare_time_offset_seconds: {<<: *whole, minimum: 0, description: Also give the same groups so many seconds earlier}
    usage_mode: *usageMode
    id: {<<: *text, description: That of a stored query. A request's is ignored}

  - &partial
    partial: {type: boolean, enum: [true], description: Present only if allow_partial let something be left out}
    missing: {<<: *strings, description: Names each part that was left out}
  - &coverage
    <<: *partial
    warnings: *strings
    stats: {$ref: '#/components/schemas/Stats'}
  - &summary
    <<: *coverage
    complete: {type: boolean, enum: [true]}
    query: {$ref: '#/components/schemas/Times'}

  - &dataset {$ref: '#/components/parameters/Dataset'}
  - &id {$ref: '#/components/parameters/ID'}
  - &allowPartial {$ref: '#/components/parameters/AllowPartial'}
  - &problem {$ref: '#/components/responses/Problem'}
