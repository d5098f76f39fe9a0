package bridge

import (
	"context"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

var buildingCache sync.Mutex

// BuildCache uses a cache resource once, for a constructor to call. Benthos builds a cache at its first use, under
// a read lock, and so twice if two goroutines meet there: what one of them saves is then lost.
func BuildCache(res *service.Resources, label string) error {
	buildingCache.Lock() // streams are built side by side
	defer buildingCache.Unlock()
	if !res.HasCache(label) {
		return fmt.Errorf("no cache resource has the label %q", label)
	}
	return res.AccessCache(context.Background(), label, func(service.Cache) {})
}
