// Package webhook is Hookline's vocabulary: organizations, endpoints, events, deliveries and attempts,
// as they are stored, with the pure rules that relate them. It does no I/O.
package webhook

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Format is the version of the stored documents that this release writes.
const Format = 1

// Mode keeps an organization's test traffic apart from its real traffic.
type Mode string

// The modes.
const (
	Live    Mode = "live"
	Sandbox Mode = "sandbox"
)

// Modes lists every mode.
func Modes() []Mode { return []Mode{Live, Sandbox} }

// Tenant is one organization in one mode: the boundary that nothing crosses.
type Tenant struct {
	Organization OrganizationID `bson:"organizationId"`
	Mode         Mode           `bson:"mode"`
}

// Ref is the stored key of a tenant's document: "organization/mode/id". Because a lookup needs one,
// an ID alone can never reach another tenant's data. An organization's ID never holds a slash.
type Ref[ID ~string] string

// EventRef is the key of an [Event].
type EventRef = Ref[EventID]

// EndpointRef is the key of an [Endpoint].
type EndpointRef = Ref[EndpointID]

// DeliveryRef is the key of a [Delivery].
type DeliveryRef = Ref[DeliveryID]

// NewRef returns the key of the tenant's document with that ID.
func NewRef[ID ~string](tenant Tenant, id ID) Ref[ID] {
	return Ref[ID](string(tenant.Organization) + "/" + string(tenant.Mode) + "/" + string(id))
}

// Tenant returns the owner of the document.
func (r Ref[ID]) Tenant() Tenant {
	tenant, _ := r.split()
	return tenant
}

// ID returns the ID that the tenant knows the document by.
func (r Ref[ID]) ID() ID {
	_, id := r.split()
	return id
}

func (r Ref[ID]) split() (Tenant, ID) {
	organization, rest, _ := strings.Cut(string(r), "/")
	mode, id, _ := strings.Cut(rest, "/")
	return Tenant{OrganizationID(organization), Mode(mode)}, ID(id)
}

const idBytes = 16

// RandomID returns prefix and 32 random hex digits.
func RandomID(prefix string) string {
	var id [idBytes]byte
	rand.Read(id[:])
	return spellID(prefix, id[:])
}

// DerivedID returns prefix and 32 hex digits that depend on the parts alone,
// so that work which is done twice makes the same document twice.
func DerivedID(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return spellID(prefix, sum[:idBytes])
}

func spellID(prefix string, id []byte) string {
	return string(hex.AppendEncode(append(make([]byte, 0, 64), prefix...), id))
}
