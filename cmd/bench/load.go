package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	clients   = 32
	eventType = "order.paid"
)

// padding makes an event's data 1 KiB.
var padding = strings.Repeat("x", 1024-len(`{"n":1000000,"pad":""}`))

// event is the body of a publish. The receiver knows it again by its number.
func event(organization string, n int) []byte {
	return fmt.Appendf(nil, `{"organizationId":%q,"type":%q,"data":{"n":%d,"pad":"%s"}}`, organization, eventType, firstNumber+n, padding)
}

// load posts bodies to one URL over kept-alive connections.
type load struct {
	url, key string
	client   *http.Client
}

func newLoad(url, key string) load {
	return load{url, key, &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
}

// status posts one body and returns the answer's status and headers.
func (l load) status(ctx context.Context, body []byte) (int, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+l.key)
	response, err := l.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Header, err
}

func (l load) post(ctx context.Context, body []byte) error {
	status, _, err := l.status(ctx, body)
	if err == nil && status >= http.StatusMultipleChoices {
		return fmt.Errorf("a publish was answered %d", status)
	}
	return err
}

// flood makes n requests as fast as the clients can.
func (l load) flood(ctx context.Context, n int, body func(i int) []byte) error {
	defer l.client.CloseIdleConnections()
	var next atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range clients {
		workers.Go(func() error {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if err := l.post(ctx, body(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// ceiling returns the rate of the load generator posting straight to the receiver.
func ceiling(ctx context.Context) (float64, error) {
	const requests = 30_000
	r := newReceiver(requests, 1, false)
	defer r.Close()
	start := time.Now()
	err := newLoad(r.urlOf(0), "").flood(ctx, requests, func(i int) []byte { return event("org-0", i) })
	return requests / time.Since(start).Seconds(), err
}
