package main

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// seeds make a value a pure function of its key and of the span, trace, pod or service it belongs to.
type seeds struct{ span, trace, pod, service uint64 }

func (s seeds) per(scope string) uint64 {
	switch scope {
	case "trace":
		return s.trace
	case "pod":
		return s.pod
	case "service":
		return s.service
	}
	return s.span
}

func (s seeds) put(m pcommon.Map, attributes []attribute, failed bool) {
	m.EnsureCapacity(m.Len() + len(attributes))
	for i := range attributes {
		a := &attributes[i]
		h, values := mix(s.per(a.Per)^a.keyHash), a.Values
		if failed && a.OnError != nil {
			values = a.OnError
		} else if unit(mix(h+1)) < a.Sparsity {
			continue
		}
		n := a.draw(h, a.Cardinality)
		if len(values) == 0 {
			a.putNumber(m, n, a.Type == "int")
			continue
		}
		value := values[0]
		if len(values) > 1 {
			value = values[int(a.draw(mix(h+2), len(values)))%len(values)]
		}
		switch v := value.(type) {
		case bool:
			m.PutBool(a.Key, v)
		case float64:
			a.putNumber(m, v, a.Type != "float" && v == math.Trunc(v))
		case string:
			if a.Type == "mixed" && (v == "{int}" || v == "{float}") {
				a.putNumber(m, n, v == "{int}")
			} else {
				m.PutStr(a.Key, format(v, uint64(n), a.keyHash))
			}
		}
	}
}

func (a *attribute) putNumber(m pcommon.Map, n float64, whole bool) {
	if whole {
		m.PutInt(a.Key, int64(n))
		return
	}
	if a.Decimals > 0 {
		scale := math.Pow10(a.Decimals)
		n = math.Round(n*scale) / scale
	}
	m.PutDouble(a.Key, n)
}

func (a *attribute) validate() {
	misfit := func(v any) bool {
		switch v := v.(type) {
		case string:
			return v == "" || a.Type != "string" && a.Type != "mixed" // ClickHouse cannot tell "" from a missing string
		case bool:
			return a.Type != "bool" && a.Type != "mixed"
		case float64:
			return a.Type == "string" || a.Type == "bool" || a.Type == "int" && v != math.Trunc(v)
		}
		return true
	}
	switch {
	case !slices.Contains([]string{"string", "int", "float", "bool", "mixed"}, a.Type):
		fail("%s: unknown type %q", a.Key, a.Type)
	case !slices.Contains([]string{"", "uniform", "unique", "lognormal", "zipf"}, a.Dist):
		fail("%s: unknown dist %q", a.Key, a.Dist)
	case !slices.Contains([]string{"", "span", "trace", "pod", "service"}, a.Per):
		fail("%s: unknown per %q", a.Key, a.Per)
	case slices.ContainsFunc(a.Values, misfit) || slices.ContainsFunc(a.OnError, misfit):
		fail("%s: a value is empty, or not of the type %s", a.Key, a.Type)
	case len(a.Values) == 0 && a.Sparsity < 1 && a.Type != "int" && a.Type != "float":
		fail("%s: the type %s needs values", a.Key, a.Type)
	}
}

// draw turns a hash into a number of the attribute's distribution.
func (a *attribute) draw(h uint64, cardinality int) float64 {
	switch u := unit(h); a.Dist {
	case "unique":
		return float64(h >> 11)
	case "lognormal":
		return a.Median * math.Exp(cmp.Or(a.Sigma, 1)*math.Sqrt2*math.Erfinv(2*u-1))
	case "zipf":
		return zipf(u, cardinality, a.Skew)
	default:
		return u * float64(cardinality)
	}
}

// zipf turns u in (0, 1) into a number below n, the low ones most often. A skew of 0 means 1.
func zipf(u float64, n int, skew float64) float64 {
	if e := 1 - cmp.Or(skew, 1); e != 0 {
		return math.Pow(1+u*(math.Pow(float64(n)+1, e)-1), 1/e) - 1
	}
	return math.Pow(float64(n)+1, u) - 1
}

func format(text string, n, salt uint64) string {
	if !strings.Contains(text, "{") {
		return text
	}
	a := mix(n ^ salt)
	if strings.Contains(text, "{hex}") {
		text = strings.ReplaceAll(text, "{hex}", hexDigits(a)[:10])
	}
	if strings.Contains(text, "{uuid}") {
		b := mix(a)
		high, low := hexDigits(a), hexDigits((b>>50|0x8000)<<48|b&(1<<48-1))
		text = strings.ReplaceAll(text, "{uuid}", high[:8]+"-"+high[8:12]+"-4"+high[13:]+"-"+low[:4]+"-"+low[4:])
	}
	return strings.ReplaceAll(text, "{n}", strconv.FormatUint(n, 10))
}

func hexDigits(x uint64) string { return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, x)) }

// mix is the SplitMix64 step.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func hash(s string) uint64  { return mix(uint64(crc32.ChecksumIEEE([]byte(s)))) }
func unit(h uint64) float64 { return (float64(h>>12) + 0.5) / (1 << 52) }
