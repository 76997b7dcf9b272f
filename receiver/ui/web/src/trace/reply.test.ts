import { expect, test } from "vitest";
import { readTraceReply } from "./reply";

const resourceSpans = Array.from({ length: 9 }, (_, i) => ({ resource: {}, scopeSpans: [{ spans: [{ name: `é🐕 ,{"resource":${i}` }] }], schemaUrl: String(i) }));
const bytes = new TextEncoder().encode(JSON.stringify({ result: { resourceSpans }, partial: true, missing: ["a segment"] }));

function responseOf(all: Uint8Array, chunkSize: number): Response {
  return new Response(new ReadableStream({
    start(controller) {
      for (let at = 0; at < all.length; at += chunkSize) controller.enqueue(all.slice(at, at + chunkSize));
      controller.close();
    },
  }));
}

test("a reply reads the same wherever its chunks end", async () => {
  for (let size = 5; size < bytes.length + 7; size += 7) {
    const reply = await readTraceReply(responseOf(bytes, size));
    reply.resourceSpans.sort((a, b) => Number(a.schemaUrl) - Number(b.schemaUrl));
    expect(reply, `chunks of ${size}`).toEqual({ resourceSpans, missing: ["a segment"] });
  }
});

test("a reply that ends early is an error, wherever it ends", async () => {
  for (let length = bytes.length - 1; length >= 0; length -= 5) await expect(readTraceReply(responseOf(bytes.slice(0, length), 150))).rejects.toThrow(SyntaxError);
});
