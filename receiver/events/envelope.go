package events

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spanieldb/spaniel/otlp"
)

var (
	errTime = errors.New("must be RFC 3339 with a time zone, or seconds, milliseconds, microseconds or nanoseconds since 1970")
	errYear = errors.New("must be in the years 1970 to 2553")
	errRate = errors.New("must be a number, and 1 or more")
)

// setTime gives an event the time that was sent with it, if any.
func setTime(record plog.LogRecord, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	when, err := ParseTime(text)
	if err == nil {
		record.SetTimestamp(when)
		record.SetObservedTimestamp(0) // which would stand in for the epoch itself
	}
	return err
}

// ParseTime reads any of the forms of an event's time.
func ParseTime(text string) (pcommon.Timestamp, error) {
	when, ok := parseEpoch(text)
	if !ok {
		if when, ok = parseDate(text); !ok {
			return 0, errTime
		}
	}
	if year := when.UTC().Year(); year < 1970 || year > 2553 { // what 64 bits of nanoseconds hold
		return 0, errYear
	}
	return pcommon.Timestamp(when.Unix())*1e9 + pcommon.Timestamp(when.Nanosecond()), nil
}

// parseDate reads RFC 3339, which allows lower case and a space for the T, and the shorter offsets of ISO 8601.
func parseDate(text string) (when time.Time, ok bool) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if when, err := time.Parse(layout, text); err == nil {
			return when, true
		}
	}
	return when, false
}

// parseEpoch reads a decimal number whose first 10 whole digits are seconds, and whose other digits are a fraction.
func parseEpoch(text string) (when time.Time, ok bool) {
	const secondDigits, nanoDigits = 10, 9
	if strings.ContainsAny(text, "eE") {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if whole == "" || len(whole) > secondDigits+nanoDigits || strings.Trim(whole+fraction, "0123456789") != "" {
		return when, false
	}
	split := min(len(whole), secondDigits)
	seconds, _ := strconv.ParseInt(whole[:split], 10, 64)
	nanos, _ := strconv.ParseInt((whole[split:] + fraction + strings.Repeat("0", nanoDigits))[:nanoDigits], 10, 64)
	return time.Unix(seconds, nanos), true
}

// setRate gives an event the sample rate that was sent with it. Clients send 0 for none.
func setRate(record plog.LogRecord, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(rate) || math.IsInf(rate, 0) || rate < 1 && rate != 0 {
		return errRate
	}
	otlp.SetEventRate(record, rate)
	return nil
}
