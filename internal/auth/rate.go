package auth

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const maxCallers = 100_000

// Rate is how often one caller may call. The zero Rate sets no limit.
type Rate struct {
	PerSecond float64
	Burst     int
}

// Limiter counts the calls of each caller. The zero Limiter is ready for use.
type Limiter struct {
	mu      sync.Mutex
	callers map[limited]*rate.Limiter
	swept   time.Time
}

type limited struct {
	caller string
	rate   Rate
}

// Take counts a call. If the caller is past its rate, it returns how long it must wait.
func (l *Limiter) Take(caller string, r Rate) (wait time.Duration) {
	if r.PerSecond == 0 {
		return 0
	}
	now, key := time.Now(), limited{caller, r}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > time.Minute { // a full bucket is as good as none
		maps.DeleteFunc(l.callers, func(_ limited, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
		l.swept = now
	}
	if l.callers[key] == nil && len(l.callers) >= maxCallers {
		key.caller = "" // past the bound, newcomers share one bucket
	}
	bucket := l.callers[key]
	if bucket == nil {
		if l.callers == nil {
			l.callers = map[limited]*rate.Limiter{}
		}
		bucket = rate.NewLimiter(rate.Limit(r.PerSecond), r.Burst)
		l.callers[key] = bucket
	}
	if bucket.AllowN(now, 1) {
		return 0
	}
	return max(time.Duration((1-bucket.TokensAt(now))/r.PerSecond*float64(time.Second)), time.Millisecond)
}
