package drivers

import "tenon.dev/tenon/internal/datastore"

// Current returns the connection that Get last returned for the named DataStore, or nil if there is none.
// It is for background work, which outlives the settings that it began with.
func (p *Pool) Current(name string) datastore.Store {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.connections[name].Store
}
