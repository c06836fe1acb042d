package store

import (
	"context"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Backlogs, waiting events and deliveries in order are all queues within one index: a key names the queue, and
// the next field orders it. This file reads the front of many queues without reading what is behind.

// walk is a pass over all the queues of an index.
type walk struct {
	in     *mongo.Collection
	filter bson.M
	index  []string
	// key is a text field of the index. Those before it are fixed by the filter.
	key string
	// after and before bound the keys, unless they are empty.
	after, before string
	projection    bson.M
}

// documentsPerCall is about how many documents cost MongoDB as much as one more call does.
const documentsPerCall = 16

// firstOfEach visits the first document of each queue, a chunk at a time, in order of their keys.
// It reads many documents at once while the queues are short, and jumps from one to the next while they are long.
func (w walk) firstOfEach(ctx context.Context, visit func([]bson.Raw) error) error {
	filter, projection := maps.Clone(w.filter), fields(w.key)
	maps.Copy(projection, w.projection)
	var chunk []bson.Raw
	for limit, more := documentsPerCall, true; more; {
		keys := bson.M{"$gt": w.after}
		if w.before != "" {
			keys["$lt"] = w.before
		}
		filter[w.key] = keys
		var read, queues int
		err := findEach(ctx, w.in, filter, func(raw bson.Raw) error {
			read++
			if key := raw.Lookup(w.key).StringValue(); key != w.after {
				w.after, chunk, queues = key, append(chunk, slices.Clone(raw)), queues+1
			}
			return nil
		}, options.Find().SetHint(by(w.index...)).SetSort(by(w.index...)).SetProjection(projection).SetLimit(int64(limit)))
		if more = read == limit; err == nil && len(chunk) > 0 && (!more || len(chunk) >= waitingChunk) {
			err, chunk = visit(chunk), nil
		}
		if err != nil {
			return err
		}
		limit = min(documentsPerCall*queues, bulkSize)
	}
	return nil
}

// firstOfThese returns the first document of each of the named queues. The index's first field is fixed by the filter,
// and its second is the key. The server jumps from one queue to the next.
func firstOfThese[T any, Key ~string](ctx context.Context, c *mongo.Collection, filter bson.M, index []string, keys []Key) (map[Key]T, error) {
	key, firsts := index[1], make(map[Key]T, len(keys))
	keep := func(raw bson.Raw) error {
		var first T
		if err := bson.Unmarshal(raw, &first); err != nil {
			Damage{newDamagedError(c.Name(), raw, err)}.note(ctx, c)
		}
		firsts[Key(raw.Lookup(key).StringValue())] = first
		return nil
	}
	filter[key] = oneOf(keys)
	if len(keys) == 1 { // A find takes half the time that an aggregation does.
		return firsts, findEach(ctx, c, filter, keep, withoutLog().SetHint(by(index...)).SetSort(by(index[1:]...)).SetLimit(1))
	}
	cursor, err := c.Aggregate(ctx, mongo.Pipeline{
		{{Key: "$match", Value: filter}},
		{{Key: "$sort", Value: by(index[1:]...)}},
		{{Key: "$group", Value: bson.M{"_id": "$" + key, "first": bson.M{"$first": "$$ROOT"}}}},
		{{Key: "$unset", Value: "first.attempts"}},
	}, options.Aggregate().SetBatchSize(bulkSize+1))
	if err != nil {
		return nil, failed("read "+c.Name(), err)
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		_ = keep(cursor.Current.Lookup("first").Document())
	}
	return firsts, failed("read "+c.Name(), cursor.Err())
}
