package store

import (
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// newRegistry returns the driver's own codecs, less one piece of work that nobody here uses: the driver decodes
// each document that it inserts, to report the ID back. That takes a twentieth of a busy instance's CPU.
func newRegistry() *bson.Registry {
	type insertedID = struct {
		ID any `bson:"_id"`
	}
	registry := bson.NewRegistry()
	registry.RegisterTypeDecoder(reflect.TypeFor[insertedID](),
		bson.ValueDecoderFunc(func(bson.DecodeContext, bson.ValueReader, reflect.Value) error { return nil }))
	return registry
}
