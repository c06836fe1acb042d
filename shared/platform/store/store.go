// Package store keeps Hookline's state in MongoDB, which is the only truth there is.
//
// Writes wait for a majority. The delivery path uses single-document compare-and-set and merges
// concurrent calls into bulk calls; a merged call never joins its caller's transaction.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

// CallTimeout bounds a merged call, and any other call whose context has no deadline.
const CallTimeout = 8 * time.Second

const (
	defaultDatabase  = "hookline"
	selectionTimeout = 5 * time.Second
	poolSize         = 32
	maxIdleTime      = time.Minute
)

// The collections.
const (
	organizations = "organizations"
	pauses        = "pauses"
	endpoints     = "endpoints"
	events        = "events"
	deliveries    = "deliveries"
	meta          = "meta"
)

// Config says where the database is.
type Config struct {
	URI string
	// Database overrides the one in the URI. With neither, it is "hookline".
	Database string
	// PoolSize bounds the connections to each server, unless the URI does. Zero is 32.
	PoolSize uint64
	// Monitor, if set, sees every command.
	Monitor *event.CommandMonitor
}

// Store is Hookline's database, by subject. A consumer declares the few methods that it needs of each.
type Store struct {
	*database
	Organizations Organizations
	Pauses        Pauses
	Endpoints     Endpoints
	Health        Health
	Events        Events
	Deliveries    Deliveries
	Resends       Resends
	FanOuts       FanOuts
	Backlogs      Backlogs
	Attempts      Attempts
	Ordering      Ordering
	Credentials   Credentials
	Audit         Audit
	Receipts      Receipts
	Notices       Notices
	Sweeps        Sweeps
	Encryption    Encryption
	Search        Search
}

// database is the connection that the subjects share.
type database struct {
	db      *mongo.Database
	batched batchers
	// behindRouter is set if MongoDB is a sharded cluster.
	behindRouter atomic.Bool
}

// Open prepares a connection. It does not wait for the server: see [Store.Ping].
func Open(config Config) (*Store, error) {
	parsed, err := connstring.ParseAndValidate(config.URI)
	if err != nil {
		// The driver's message may quote the URI, password included.
		return nil, errors.New("the MongoDB URI is not valid, or its SRV record or CA file cannot be read: " +
			"expected mongodb://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	s := &database{}
	client, err := mongo.Connect(options.Client().
		SetAppName("hookline").
		SetTimeout(CallTimeout).
		SetServerSelectionTimeout(selectionTimeout).
		SetMaxPoolSize(cmp.Or(config.PoolSize, poolSize)).
		SetMaxConnIdleTime(maxIdleTime).
		ApplyURI(config.URI). // may override what is above, but not what is below
		SetWriteConcern(writeconcern.Majority()).
		SetReadPreference(readpref.Primary()).
		SetRegistry(newRegistry()).
		SetServerMonitor(watchForRouter(&s.behindRouter)).
		SetMonitor(config.Monitor))
	if err != nil {
		return nil, fmt.Errorf("set up the MongoDB client: %w", err)
	}
	s.db = client.Database(cmp.Or(config.Database, parsed.Database, defaultDatabase))
	s.batched = newBatchers(s)
	return &Store{
		database:      s,
		Organizations: Organizations{s},
		Pauses:        Pauses{s},
		Endpoints:     Endpoints{s},
		Health:        Health{s},
		Events:        Events{s},
		Deliveries:    Deliveries{s},
		Resends:       Resends{s},
		FanOuts:       FanOuts{s},
		Backlogs:      Backlogs{s},
		Attempts:      Attempts{s},
		Ordering:      Ordering{s},
		Credentials:   Credentials{s},
		Audit:         Audit{s},
		Receipts:      Receipts{s},
		Notices:       Notices{s},
		Sweeps:        Sweeps{s},
		Encryption:    Encryption{s},
		Search:        Search{s},
	}, nil
}

// Ping reports whether the primary can be reached.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, selectionTimeout)
	defer cancel()
	if err := s.db.Client().Ping(ctx, nil); err != nil {
		return fmt.Errorf("cannot reach MongoDB: %w", err)
	}
	return nil
}

// Close ends the connections.
func (s *Store) Close(ctx context.Context) error { return s.db.Client().Disconnect(ctx) }

// Database returns the database itself, which the outbox shares with its producers.
func (s *Store) Database() *mongo.Database { return s.db }

func (s *database) in(collection string) *mongo.Collection { return s.db.Collection(collection) }
