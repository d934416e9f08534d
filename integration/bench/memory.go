package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// sizes sends large requests that get a reply of the same size. Memory is the rise of the peak over one
// call to a new process, as a multiple of one message.
func (b *bench) sizes() (rows []row) {
	for _, face := range []struct {
		name    string
		request func(lines int) request
		most    float64
	}{
		{"passed on", func(lines int) request { return soapRequest("/F", "echo", "", lines) }, 3},
		{"converted", func(lines int) request { return jsonRequest("/F/echo", lines) }, 10},
	} {
		var seconds, times [2]float64
		for i, size := range []int{megabyte, 10 * megabyte} {
			lines := size / len(xmlLine)
			reply := soapMessage("echoResponse", "", lines)
			backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Length", fmt.Sprint(len(reply)))
				w.Header().Set("Content-Type", "text/xml")
				io.WriteString(w, reply)
			}))
			p, r := b.startSluice("sizes", facade(backend.URL, backend.URL)), face.request(lines)
			idle := p.memory("VmRSS")
			check(post(http.DefaultClient, p.url, r))
			times[i] = (p.memory("VmHWM") - idle) / float64(size)
			calls, before := 200*megabyte/size, p.cpu()
			for range calls {
				check(post(http.DefaultClient, p.url, r))
			}
			seconds[i] = (p.cpu() - before) / float64(calls)
			backend.Close()
		}
		growth := seconds[1] / seconds[0]
		rows = append(rows,
			row{"1 MB and 10 MB, " + face.name + ": time", "grows linearly", fmt.Sprintf("%.1f and %.0f ms", 1000*seconds[0], 1000*seconds[1]), growth < 13},
			row{"1 MB and 10 MB, " + face.name + ": peak memory", fmt.Sprintf("under %.0f times the message", face.most),
				fmt.Sprintf("%.1f and %.1f times", times[0], times[1]), max(times[0], times[1]) < face.most})
	}
	return rows
}

func (b *bench) waiting() []row {
	const calls = 5000
	arrived, release := make(chan struct{}, calls), make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-release
		w.Header().Set("Content-Type", "text/xml")
		io.WriteString(w, soapMessage("echoResponse", "", smallLines))
	}))
	defer backend.Close()
	p := b.startSluice("waiting", "services:\n"+leaf("L", backend.URL)+"  F: {guard: {service: L, timeout: 50s, retry: 0}}\nexpose: [F]\n")
	idle, errs := p.memory("VmRSS"), make([]error, calls)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	var callers sync.WaitGroup
	for i, late := 0, time.After(40*time.Second); i < calls; i++ {
		callers.Go(func() { errs[i] = post(client, p.url, soapRequest("/F", "echo", "", smallLines)) })
		select {
		case <-arrived:
		case <-late:
			close(release)
			panic(fmt.Errorf("only %d calls reached the sub-service", i))
		}
	}
	each := (p.memory("VmRSS") - idle) / calls / 1000
	close(release)
	callers.Wait()
	check(errors.Join(errs...))
	return []row{{"5,000 calls waiting on a slow sub-service", "under 100 KB each", fmt.Sprintf("%.0f KB", each), each < 100}}
}
