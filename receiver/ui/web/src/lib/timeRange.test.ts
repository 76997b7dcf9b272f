import { expect, test } from "vitest";
import type { QueryReply } from "../api/types";
import { arrivedSpan } from "./timeRange";

test.each([
  ["1970-01-01T00:02:29.5Z", 150],
  ["1970-01-01T01:00:00Z", 200],
  ["1970-01-01T00:00:01Z", 200],
  [undefined, 200],
])("fresh until %s, the rows of 100 to 200 have arrived until %d", (fresh_until, end) => {
  expect(arrivedSpan({ query: { start_time: 100, end_time: 200 }, stats: { fresh_until } } as QueryReply)).toEqual({ start: 100, end });
});
