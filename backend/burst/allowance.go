package burst

import (
	"errors"
	"sync"
	"time"
)

var (
	errQuerySpent = errors.New("the query has used its lambda::time_per_query")
	errHourSpent  = errors.New("queries have used lambda::time_per_hour")
)

// minGrant is the least time that is worth a call, and fairGrant enough for a small task on a cold function.
const minGrant, fairGrant = 500 * time.Millisecond, 2 * time.Second

// ledger keeps calls within the time that they are allowed. A call is granted its timeout before
// it starts, and gives back what it has not used, so calls in flight cannot overrun a limit.
type ledger struct {
	mu       sync.Mutex
	perHour  time.Duration
	granted  time.Duration
	byMinute map[int64]time.Duration // what was spent in each minute of the last hour
}

// Allowance is the time that one query's calls may take, over all its passes.
type Allowance struct {
	// The ledger's lock guards these.
	limit, spent, granted time.Duration
}

// grant gives the timeout of a call, of which so many may run at once.
func (l *ledger) grant(a *Allowance, atOnce int, most time.Duration, now time.Time) (time.Duration, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hourLeft := l.perHour
	for minute, spent := range l.byMinute {
		if minute < now.Unix()/60-60 {
			delete(l.byMinute, minute)
		} else {
			hourLeft -= spent
		}
	}
	shares := time.Duration(atOnce + atOnce/4 + 1) // with some for the calls that race stragglers
	timeout := min(most, max(min(a.limit-a.spent, hourLeft)/shares, fairGrant))
	switch queryFree, hourFree := a.limit-a.spent-a.granted, hourLeft-l.granted; {
	case queryFree < minGrant:
		return 0, errQuerySpent
	case hourFree < minGrant:
		return 0, errHourSpent
	default:
		timeout = min(timeout, queryFree, hourFree)
	}
	a.granted, l.granted = a.granted+timeout, l.granted+timeout
	return timeout, nil
}

// settle ends a grant.
func (l *ledger) settle(a *Allowance, granted, used time.Duration, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a.granted, l.granted = a.granted-granted, l.granted-granted
	a.spent += used
	l.byMinute[now.Unix()/60] += used
}
