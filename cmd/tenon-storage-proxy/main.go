// Command tenon-storage-proxy runs between a tenant's API server and its datastore.
package main

import "tenon.dev/tenon/internal/storageproxy"

func main() { storageproxy.Main() }
