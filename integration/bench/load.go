package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// script makes wrk send a request, check every reply, and print the counts.
const script = `wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", [==[%s]==], %q
local want, threads = [==[%s]==], {}
wrong = 0
function setup(thread) table.insert(threads, thread) end
function response(status, headers, body)
  if status ~= 200 or not string.find(body, want, 1, true) then wrong = wrong + 1 end
end
function done(summary)
  local e = summary.errors
  io.write(string.format("RESULT %%d %%d\n", summary.requests, threads[1]:get("wrong") + e.connect + e.read + e.write))
end
`

// contender is a process and the request that it is measured on.
type contender struct {
	name string
	*process
	request
	rates []float64 // requests per CPU-second, by round
}

func (c *contender) rate() float64 { return median(c.rates) }

// over returns the median, over the rounds, of its rate as a share of the other's.
func (c *contender) over(other *contender) float64 {
	ratios := make([]float64, len(c.rates))
	for i := range ratios {
		ratios[i] = c.rates[i] / other.rates[i]
	}
	return median(ratios)
}

// post sends a request once, and says what is wrong with the reply.
func post(client *http.Client, url string, r request) error {
	resp, err := client.Post(url+r.path, r.contentType, strings.NewReader(r.body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || !strings.Contains(string(body), r.want)) {
		err = fmt.Errorf("%s answered %d %.300s", r.path, resp.StatusCode, body)
	}
	return err
}

// race measures the contenders in interleaved rounds, after one that warms them up.
func (b *bench) race(round time.Duration, contenders ...*contender) {
	for _, c := range contenders {
		err := post(http.DefaultClient, c.url, c.request)
		for tries := 0; err != nil && tries < 100; tries++ { // Traefik listens before it has its routes
			time.Sleep(50 * time.Millisecond)
			err = post(http.DefaultClient, c.url, c.request)
		}
		check(err)
		b.load(c, max(round/2, time.Second))
	}
	for range b.rounds {
		for _, c := range contenders {
			c.rates = append(c.rates, b.load(c, round))
		}
	}
	for _, c := range contenders {
		fmt.Fprintf(os.Stderr, "%-28s %7.0f requests per CPU-second  %.0f\n", c.name, c.rate(), c.rates)
	}
}

func (b *bench) load(c *contender, length time.Duration) float64 {
	path := b.write("load.lua", fmt.Sprintf(script, c.body, c.contentType, c.want))
	before := c.cpu()
	out := string(must(exec.CommandContext(b.ctx, "taskset", "-c", otherCore, "wrk", "-t1", "-c32", "--timeout=30s", "-d"+fmt.Sprint(int(length.Seconds())), "-s", path, c.url+c.path).Output()))
	used := c.cpu() - before
	var requests, wrong int
	_, result, _ := strings.Cut(out, "RESULT")
	if must(fmt.Sscan(result, &requests, &wrong)); wrong > 0 || requests == 0 {
		panic(fmt.Errorf("%s: %d of %d replies were wrong", c.name, wrong, requests))
	}
	return float64(requests) / used
}
