package datastore

import "sync"

// Pool holds one connection to each database, which all of its tenants share.
type Pool struct {
	Dial Dialer

	mutex sync.Mutex
	open  map[string]*Etcd
}

// Get returns the named database's connection, which is replaced when its settings change. It doesn't wait for the network.
func (p *Pool) Get(name string, settings Settings) (*Etcd, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	old := p.open[name]
	if old != nil && old.settings.Checksum() == settings.Checksum() {
		return old, nil
	}
	store, err := OpenEtcd(settings, p.Dial)
	if err != nil {
		return nil, err
	}
	p.drop(name)
	if p.open == nil {
		p.open = map[string]*Etcd{}
	}
	p.open[name] = store
	return store, nil
}

// Drop closes the named database's connection.
func (p *Pool) Drop(name string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.drop(name)
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name := range p.open {
		p.drop(name)
	}
}

func (p *Pool) drop(name string) {
	if store := p.open[name]; store != nil {
		store.Close()
		delete(p.open, name)
	}
}
