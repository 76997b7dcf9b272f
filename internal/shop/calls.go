package shop

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// call is one step of serving a request, which becomes a span.
type call struct {
	// service is empty for a step within the caller's service.
	service    string
	name       string
	kind       ptrace.SpanKind
	attributes map[string]string
	// work is the median of the time that the step takes beside its calls.
	work time.Duration
	// slowWork, unless 0, is that median in the slow build.
	slowWork time.Duration
	// note, unless empty, is logged when the step succeeds.
	note    string
	failure failure
	calls   []call
}

// failure is how a step goes wrong, and how often.
type failure struct {
	share         float64
	kind, message string
}

const ms = time.Millisecond

func page(method, route string, calls ...call) call {
	return call{
		service: "frontend", name: method + " " + route, kind: ptrace.SpanKindServer, work: 4 * ms, calls: calls,
		attributes: map[string]string{"http.request.method": method, "http.route": route, "url.scheme": "https"},
	}
}

// rpc is a client's span and, within it, the server's.
func rpc(service, method string, work time.Duration, calls ...call) call {
	name, attributes := "shop."+service+"/"+method, map[string]string{"rpc.system": "grpc", "rpc.service": "shop." + service, "rpc.method": method}
	server := call{service: service, name: name, kind: ptrace.SpanKindServer, attributes: attributes, work: work, calls: calls}
	return call{name: name, kind: ptrace.SpanKindClient, attributes: attributes, work: ms, calls: []call{server}}
}

func database(system, table, statement string, work time.Duration) call {
	operation, _, _ := strings.Cut(statement, " ")
	return call{name: operation + " " + table, kind: ptrace.SpanKindClient, work: work, attributes: map[string]string{
		"db.system.name": system, "db.collection.name": table, "db.operation.name": operation, "db.query.text": statement,
	}}
}

func (c call) failing(share float64, kind, message string) call {
	c.failure = failure{share, kind, message}
	return c
}

func (c call) noting(note string) call {
	c.note = note
	return c
}

func (c call) slowedTo(work time.Duration) call {
	c.slowWork = work
	return c
}

var (
	getProduct = rpc("catalog", "GetProduct", 2*ms, database("postgresql", "products", "SELECT * FROM products WHERE id = $1", 3*ms))
	getCart    = rpc("cart", "GetCart", ms, database("redis", "carts", "HGETALL cart:?", ms/2))
	search     = rpc("catalog", "Search", 6*ms,
		database("postgresql", "products", "SELECT * FROM products WHERE words @@ $1 LIMIT 20", 18*ms).failing(0.005, "QueryCanceled", "canceling statement due to statement timeout"))
	addItem = rpc("cart", "AddItem", 2*ms,
		database("redis", "carts", "HSET cart:? ? ?", ms/2).failing(0.01, "ConnectionError", "connection reset by peer").noting("item added to cart"))
	charge = rpc("payment", "Charge", 3*ms, call{
		name: "POST", kind: ptrace.SpanKindClient, work: 45 * ms,
		attributes: map[string]string{"http.request.method": "POST", "server.address": "cards.example.com", "url.path": "/v1/charges"},
	}.failing(0.04, "CardDeclined", "the card was declined").noting("card charged"))
	placeOrder = rpc(SlowService, "PlaceOrder", 5*ms,
		getCart,
		database("postgresql", "discounts", "SELECT * FROM discounts WHERE user_id = $1", 4*ms).slowedTo(700*ms),
		rpc("shipping", "GetQuote", 12*ms),
		charge,
		database("postgresql", "orders", "INSERT INTO orders VALUES ($1, $2, $3)", 6*ms).noting("order placed"))

	viewProduct = page("GET", "/products/{id}", getProduct)
	// pages is what visitors ask for. Each is as likely as the others, so a popular one stands here more than once.
	pages = []call{
		viewProduct, viewProduct, viewProduct,
		page("GET", "/search", search),
		page("GET", "/cart", getCart, getProduct),
		page("POST", "/cart", getProduct, addItem),
		page("POST", "/checkout", placeOrder),
	}
)
