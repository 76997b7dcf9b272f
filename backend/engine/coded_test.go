package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spanieldb/spaniel/backend/node"
	"github.com/spanieldb/spaniel/internal/querytest"
)

// sale is a span whose amounts are quarters, so that their sums are exact in any order.
type sale struct {
	user, till   string
	amount, rate float64
	hasAmount    bool
}

// sendSales changes from request to request whether there are sample rates, whether every span has an amount,
// and whether users are numbers, so that one scan goes by summaries, by coded cells and by groups.
func sendSales(s *querytest.Server, random *rand.Rand) (sales []sale) {
	const requests, spansEach, users = 16, 1000, 900
	for request := range requests {
		weighted, sparse, numbered := random.IntN(3) == 0, random.IntN(3) == 0, random.IntN(4) == 0
		traces := querytest.Spans(1+request*spansEach, spansEach)
		for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
			user := random.IntN(1 + random.IntN(users))
			one := sale{strconv.Itoa(user), fmt.Sprint("t", random.IntN(5)), float64(random.IntN(1000)-400) / 4, 1, !sparse || user%3 > 0}
			span.SetStartTimestamp(pcommon.Timestamp(querytest.Epoch+request*60+random.IntN(60)) * 1e9)
			attributes := span.Attributes()
			attributes.PutStr("till", one.till)
			if attributes.PutStr("user", one.user); numbered {
				attributes.PutInt("user", int64(user))
			}
			if one.hasAmount {
				attributes.PutDouble("amount", one.amount)
			}
			if weighted {
				one.rate = float64(1 + random.IntN(1+user/20))
				attributes.PutInt("SampleRate", int64(one.rate))
			}
			sales = append(sales, one)
		}
		s.Send(traces)
	}
	return sales
}

// resultOfSales gives nil if the calculation has no number to work on.
func resultOfSales(op string, sales []sale) any {
	var count, sum, weight float64
	var amounts []float64
	for _, one := range sales {
		if count += one.rate; one.hasAmount {
			sum, weight, amounts = sum+one.rate*one.amount, weight+one.rate, append(amounts, one.amount)
		}
	}
	if op == "COUNT" {
		return count
	} else if amounts == nil {
		return nil
	}
	return map[string]float64{"SUM": sum, "AVG": sum / weight, "MIN": slices.Min(amounts), "MAX": slices.Max(amounts)}[op]
}

func TestTheFirstOfManyGroupsAreThoseOfAPlainCount(t *testing.T) {
	for seed, blockRows := range []int{100, 700, 8192} {
		s := querytest.Start(t, func(o *node.Options) {
			o.Store.SegmentRows, o.Store.BlockRows, o.Engine.Workers, o.Engine.ResultCacheBytes = 3000, blockRows, 1+seed, 0
		})
		sales := sendSales(s, rand.New(rand.NewPCG(uint64(seed), 2)))
		for _, breakdowns := range [][]string{{"user"}, {"root.user"}, {"label"}, {"user", "till"}} {
			for _, filtered := range []bool{false, true} {
				groups, filters := map[string][]sale{}, ""
				for _, one := range sales {
					if !filtered || one.till == "t1" {
						key := map[string]string{"label": "u"}[breakdowns[0]] + one.user + strings.Repeat(one.till, len(breakdowns)-1)
						groups[key] = append(groups[key], one)
					}
				}
				if filtered {
					filters = `{"column":"till","op":"=","value":"t1"}`
				}
				for i, op := range []string{"COUNT", "SUM", "AVG", "MIN", "MAX"} {
					calculation, name := `"op":"COUNT"`, op
					if op != "COUNT" {
						calculation, name = `"op":"`+op+`","column":"amount"`, op+"(amount)"
					}
					var want []float64
					for group := range maps.Values(groups) {
						if result, ok := resultOfSales(op, group).(float64); ok {
							want = append(want, result)
						}
					}
					slices.SortFunc(want, func(a, b float64) int { return cmp.Compare(b, a) })
					limit := []int{1, 5, 30}[(i+seed)%3]
					spec := fmt.Sprintf(`{"start_time":%d,"time_range":1000,"granularity":1,"calculated_fields":[{"name":"label","expression":"CONCAT(\"u\", $user)"}],
						"breakdowns":["%s"],"filters":[%s],"calculations":[{%s}],"orders":[{%[4]s,"order":"descending"}],"limit":%d}`,
						querytest.Epoch, strings.Join(breakdowns, `","`), filters, calculation, limit)
					for _, series := range []string{"false", "true"} {
						answer := s.Ask("/1/query/shop?series="+series, spec)
						var got []float64
						for _, result := range answer.Data.Results {
							key := ""
							for _, breakdown := range breakdowns {
								key += fmt.Sprint(result.Data[breakdown])
							}
							require.Equal(t, resultOfSales(op, groups[key]), result.Data[name], "%s in %s", key, spec)
							got = append(got, result.Data[name].(float64))
						}
						require.Equal(t, want[:limit], got, "%s %s", answer.Detail, spec)
					}
				}
			}
		}
	}
}
