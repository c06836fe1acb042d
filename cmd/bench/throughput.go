package main

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/cmd/internal/rig"
	"github.com/hookline/hookline/shared/client"
	"github.com/hookline/hookline/shared/model/webhook"
)

// traffic describes a throughput workload.
type traffic struct {
	// Each event goes to all the endpoints of one tenant.
	tenants, endpoints, events int
	// batch is how many events a request publishes, if more than one.
	batch      int
	tls        bool
	credential credential
	// options gives every endpoint a filter and a custom header.
	options bool
}

type throughput struct {
	// rate is deliveries a second, from the first publish to the last arrival.
	rate float64
	// ceiling is the mean of one just before and one just after, since a machine's speed drifts.
	ceiling float64
	// The memory of all processes together, in MiB.
	idle, peak float64
	// The rest is for one delivery.
	written, indexed, read, calls, tasks float64
	// CPU is in milliseconds.
	ownCPU, databaseCPU float64
}

func throughputOf(s traffic) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) error {
		s.events = b.scaled(s.events/max(s.batch, 1)) * max(s.batch, 1)
		return b.eachShape(func(shape rig.Shape) error {
			if b.Against != "" && shape == rig.Serve {
				return b.sideBySide(ctx, s)
			}
			results, err := fresh(ctx, b, shape, func(d deployment) (throughput, error) { return b.withCeiling(ctx, d, s) })
			if err == nil {
				b.report(results)
			}
			return err
		})
	}
}

// sideBySide runs the workload on both binaries in turn. Each goes first every other time, since a machine's speed drifts.
// Each run has a new MongoDB, which would otherwise still be writing out and dropping what the other binary stored.
func (b *bench) sideBySide(ctx context.Context, s traffic) error {
	binaries := [2]string{b.Binary, b.Against}
	var results [2][]throughput
	for run := range b.Runs {
		for _, side := range []int{run % 2, 1 - run%2} {
			err := b.withServer(ctx, func(b *bench) error {
				result, err := b.throughput(ctx, deployment{rig.NewDeployment(binaries[side], b.mongoURI), rig.Serve}, s)
				results[side] = append(results[side], result)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	var rates [2]float64
	for side, name := range []string{"this binary", filepath.Base(b.Against)} {
		byRate := func(a, b throughput) int { return cmp.Compare(a.rate, b.rate) }
		rates[side] = median(results[side], func(t throughput) float64 { return t.rate })
		fmt.Printf("  %s: %.0f deliveries/s (%.0f to %.0f)\n", name, rates[side], slices.MinFunc(results[side], byRate).rate, slices.MaxFunc(results[side], byRate).rate)
		reportCosts(results[side])
	}
	fmt.Println(" ", target{rates[0] >= rates[1], fmt.Sprintf("%.0f%% of the other's rate (at least 100%%)", 100*rates[0]/rates[1])})
	return nil
}

// share is the rate as a percentage of the ceiling.
func (t throughput) share() float64 { return 100 * t.rate / t.ceiling }

// report prints the results and returns their median share of the ceiling.
func (b *bench) report(results []throughput) float64 {
	share := median(results, throughput.share)
	byShare := func(a, b throughput) int { return cmp.Compare(a.share(), b.share()) }
	fmt.Printf("  %.0f deliveries/s, %.1f%% (%.1f to %.1f) of a ceiling of %.0f\n",
		median(results, func(t throughput) float64 { return t.rate }),
		share, slices.MinFunc(results, byShare).share(), slices.MaxFunc(results, byShare).share(),
		median(results, func(t throughput) float64 { return t.ceiling }))
	reportCosts(results)
	return share
}

func reportCosts(results []throughput) {
	fmt.Printf("    per delivery: %.2f documents and %.1f index entries written, %.2f documents read, %.2f database calls, %.3f tasks\n",
		median(results, func(t throughput) float64 { return t.written }),
		median(results, func(t throughput) float64 { return t.indexed }),
		median(results, func(t throughput) float64 { return t.read }),
		median(results, func(t throughput) float64 { return t.calls }),
		median(results, func(t throughput) float64 { return t.tasks }))
	fmt.Printf("    CPU per delivery: %.2f ms in Hookline, %.2f in MongoDB; Hookline's memory: %.0f MiB idle, %.0f at its peak\n",
		median(results, func(t throughput) float64 { return t.ownCPU }),
		median(results, func(t throughput) float64 { return t.databaseCPU }),
		median(results, func(t throughput) float64 { return t.idle }),
		median(results, func(t throughput) float64 { return t.peak }))
}

// withCeiling measures the ceiling just before and just after the workload.
func (b *bench) withCeiling(ctx context.Context, d deployment, s traffic) (throughput, error) {
	before, err := ceiling(ctx)
	if err != nil {
		return throughput{}, err
	}
	result, err := b.throughput(ctx, d, s)
	if err != nil {
		return result, err
	}
	after, err := ceiling(ctx)
	result.ceiling = (before + after) / 2
	return result, err
}

func (b *bench) throughput(ctx context.Context, d deployment, s traffic) (result throughput, err error) {
	r := newReceiver(s.events, s.endpoints, s.tls, s.credential.demand)
	defer r.Close()
	if s.tls {
		authority := filepath.Join(b.dir, "receiver.pem")
		if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}), 0o600); err != nil {
			return result, err
		}
		d.Variables = append(slices.Clone(d.Variables), "SSL_CERT_FILE="+authority)
	}
	hookline, err := b.start(ctx, d)
	if err != nil {
		return result, err
	}
	defer hookline.Stop()
	tenants, err := s.register(ctx, hookline, r)
	if err != nil {
		return result, err
	}
	if err := b.flush(ctx); err != nil { // Writing out the new collections is no part of the workload.
		return result, err
	}
	result.idle = hookline.mebibytes(resident)
	indexedBefore, indexErr := indexWrites(ctx, hookline.db)
	before, err := b.databaseWork(ctx)
	if err = errors.Join(indexErr, err); err != nil {
		return result, err
	}

	start := time.Now()
	if err := s.publish(ctx, hookline, tenants); err != nil {
		return result, err
	}
	if err := r.await(ctx); err != nil {
		return result, err
	}
	deliveries := float64(s.events * s.endpoints)
	result.rate, result.peak = deliveries/time.Since(start).Seconds(), hookline.mebibytes(peakResident)

	hookline.Stop()
	after, err := b.databaseWork(ctx)
	indexed, indexErr := indexWrites(ctx, hookline.db)
	each := func(count int64) float64 { return float64(count) / deliveries }
	result.written, result.indexed, result.read = each(after.written-before.written), each(indexed-indexedBefore), each(after.read-before.read)
	result.calls, result.tasks = each(after.calls-before.calls), hookline.tasks()/deliveries
	result.ownCPU, result.databaseCPU = each(hookline.cpu().Milliseconds()), each((after.cpu - before.cpu).Milliseconds())
	return result, errors.Join(err, indexErr)
}

// register makes the tenants, and returns their IDs.
func (s traffic) register(ctx context.Context, hookline *instance, r *receiver) ([]string, error) {
	tenants := make([]string, s.tenants)
	var imports errgroup.Group
	imports.SetLimit(8)
	for i := range tenants {
		tenants[i] = webhook.RandomID("org_")[:12]
		endpoints := make([]client.EndpointImport, s.endpoints)
		for j := range endpoints {
			endpoints[j].URL = r.urlOf(j)
			if err := s.credential.give(&endpoints[j], r); err != nil {
				return nil, err
			}
			if s.options {
				endpoints[j].Filter, endpoints[j].Headers = "data.n > 0", map[string]string{"Authorization": "Bearer token"}
			}
		}
		imports.Go(func() error { return hookline.register(ctx, tenants[i], endpoints...) })
	}
	return tenants, imports.Wait()
}

func (s traffic) publish(ctx context.Context, hookline *instance, tenants []string) error {
	one := func(i int) []byte { return event(tenants[i%len(tenants)], i) }
	if s.batch == 0 {
		return hookline.load("/v1/events").flood(ctx, s.events, one)
	}
	return hookline.load("/v1/events/batch").flood(ctx, s.events/s.batch, func(i int) []byte {
		return batchOf(i*s.batch, (i+1)*s.batch, one)
	})
}
