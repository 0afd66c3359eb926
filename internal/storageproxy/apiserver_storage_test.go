package storageproxy_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	storagetesting "k8s.io/apiserver/pkg/storage/testing"
)

// A storageTest is one of the tests that Kubernetes runs on its own storage layer.
type storageTest func(context.Context, *testing.T, *apiServerStorage)

// needsOnlyTheStore adapts the many tests that take no helper.
func needsOnlyTheStore(test func(context.Context, *testing.T, storage.Interface)) storageTest {
	return func(ctx context.Context, t *testing.T, s *apiServerStorage) { test(ctx, t, s) }
}

func changesTheTransformer(test func(context.Context, *testing.T, storagetesting.InterfaceWithPrefixTransformer)) storageTest {
	return func(ctx context.Context, t *testing.T, s *apiServerStorage) { test(ctx, t, s) }
}

func countsCalls(test func(context.Context, *testing.T, storage.Interface, storagetesting.CallsValidation)) storageTest {
	return func(ctx context.Context, t *testing.T, s *apiServerStorage) { test(ctx, t, s, s.checkReads) }
}

// testsOfBoth run with and without a watch cache, as they do in Kubernetes.
var testsOfBoth = map[string]storageTest{
	"Create": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestCreate(ctx, t, s, s.checkStored)
	},
	"CreateWithTTL":                              needsOnlyTheStore(storagetesting.RunTestCreateWithTTL),
	"CreateWithKeyExist":                         needsOnlyTheStore(storagetesting.RunTestCreateWithKeyExist),
	"Get":                                        needsOnlyTheStore(storagetesting.RunTestGet),
	"UnconditionalDelete":                        needsOnlyTheStore(storagetesting.RunTestUnconditionalDelete),
	"ConditionalDelete":                          needsOnlyTheStore(storagetesting.RunTestConditionalDelete),
	"DeleteWithSuggestion":                       needsOnlyTheStore(storagetesting.RunTestDeleteWithSuggestion),
	"DeleteWithSuggestionAndConflict":            needsOnlyTheStore(storagetesting.RunTestDeleteWithSuggestionAndConflict),
	"DeleteWithConflict":                         needsOnlyTheStore(storagetesting.RunTestDeleteWithConflict),
	"DeleteWithSuggestionOfDeletedObject":        needsOnlyTheStore(storagetesting.RunTestDeleteWithSuggestionOfDeletedObject),
	"ValidateDeletionWithSuggestion":             needsOnlyTheStore(storagetesting.RunTestValidateDeletionWithSuggestion),
	"ValidateDeletionWithOnlySuggestionValid":    needsOnlyTheStore(storagetesting.RunTestValidateDeletionWithOnlySuggestionValid),
	"PreconditionalDeleteWithSuggestion":         needsOnlyTheStore(storagetesting.RunTestPreconditionalDeleteWithSuggestion),
	"PreconditionalDeleteWithOnlySuggestionPass": needsOnlyTheStore(storagetesting.RunTestPreconditionalDeleteWithOnlySuggestionPass),
	"GuaranteedUpdateWithTTL":                    needsOnlyTheStore(storagetesting.RunTestGuaranteedUpdateWithTTL),
	"GuaranteedUpdateWithConflict":               needsOnlyTheStore(storagetesting.RunTestGuaranteedUpdateWithConflict),
	"GuaranteedUpdateWithSuggestionAndConflict":  needsOnlyTheStore(storagetesting.RunTestGuaranteedUpdateWithSuggestionAndConflict),
	"KeySchema":                                  needsOnlyTheStore(storagetesting.RunTestKeySchema),

	"List": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestList(ctx, t, s, s.compact, s.cached, s.lists)
	},
	"ConsistentList": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestConsistentList(ctx, t, s, s.raiseRevision, s.cached, true, s.cached)
	},
	"GetListNonRecursive": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestGetListNonRecursive(ctx, t, s.raiseRevision, s)
	},
	"GetListRecursivePrefix":     needsOnlyTheStore(storagetesting.RunTestGetListRecursivePrefix),
	"ListPaging":                 needsOnlyTheStore(storagetesting.RunTestListPaging),
	"NamespaceScopedList":        needsOnlyTheStore(storagetesting.RunTestNamespaceScopedList),
	"ListContinuation":           countsCalls(storagetesting.RunTestListContinuation),
	"ListPaginationRareObject":   countsCalls(storagetesting.RunTestListPaginationRareObject),
	"ListContinuationWithFilter": countsCalls(storagetesting.RunTestListContinuationWithFilter),
	"Stats": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestStats(ctx, t, s, podCodec, s.transformer, s.cached)
	},

	"Watch":                              needsOnlyTheStore(storagetesting.RunTestWatch),
	"ClusterScopedWatch":                 needsOnlyTheStore(storagetesting.RunTestClusterScopedWatch),
	"NamespaceScopedWatch":               needsOnlyTheStore(storagetesting.RunTestNamespaceScopedWatch),
	"DeleteTriggerWatch":                 needsOnlyTheStore(storagetesting.RunTestDeleteTriggerWatch),
	"WatchFromNonZero":                   needsOnlyTheStore(storagetesting.RunTestWatchFromNonZero),
	"DelayedWatchDelivery":               needsOnlyTheStore(storagetesting.RunTestDelayedWatchDelivery),
	"WatcherTimeout":                     needsOnlyTheStore(storagetesting.RunTestWatcherTimeout),
	"WatchDeleteEventObjectHaveLatestRV": needsOnlyTheStore(storagetesting.RunTestWatchDeleteEventObjectHaveLatestRV),
	"WatchInitializationSignal":          needsOnlyTheStore(storagetesting.RunTestWatchInitializationSignal),
	"InitialEventsBackwardCompatibility": needsOnlyTheStore(storagetesting.RunSendInitialEventsBackwardCompatibility),
	"WatchDispatchBookmarkEvents": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestWatchDispatchBookmarkEvents(ctx, t, s, s.cached)
	},
}

// testsOfFeatureGates also run with and without a watch cache. They set feature gates, so each must run alone.
var testsOfFeatureGates = map[string]storageTest{
	"WatchSemantics":                     needsOnlyTheStore(storagetesting.RunWatchSemantics),
	"WatchSemanticInitialEventsExtended": needsOnlyTheStore(storagetesting.RunWatchSemanticInitialEventsExtended),
	"WatchListMatchSingle":               needsOnlyTheStore(storagetesting.RunWatchListMatchSingle),
}

var testsWithoutCache = map[string]storageTest{
	"GuaranteedUpdate": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestGuaranteedUpdate(ctx, t, s, s.checkStored)
	},
	"GuaranteedUpdateChecksStoredData":  changesTheTransformer(storagetesting.RunTestGuaranteedUpdateChecksStoredData),
	"TransformationFailure":             changesTheTransformer(storagetesting.RunTestTransformationFailure),
	"ListResourceVersionMatch":          changesTheTransformer(storagetesting.RunTestListResourceVersionMatch),
	"WatchError":                        changesTheTransformer(storagetesting.RunTestWatchError),
	"WatchErrorIsBlockingFurtherEvents": changesTheTransformer(storagetesting.RunWatchErrorIsBlockingFurtherEvents),
	"WatchContextCancel":                needsOnlyTheStore(storagetesting.RunTestWatchContextCancel),
	"ListInconsistentContinuation": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestListInconsistentContinuation(ctx, t, s, s.compact)
	},
	"CompactRevision": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestCompactRevision(ctx, t, s, s.raiseRevision, s.compact)
	},
	"WatchFromZero": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunTestWatchFromZero(ctx, t, s, s.compact)
	},
	"ProgressNotify": func(ctx context.Context, t *testing.T, s *apiServerStorage) {
		storagetesting.RunOptionalTestProgressNotify(ctx, t, s, s.raiseRevision)
	},
}

var testsWithCache = map[string]storageTest{
	"BookmarksWithCorrectResourceVersion": needsOnlyTheStore(storagetesting.RunTestOptionalWatchBookmarksWithCorrectResourceVersion),
}

// TestAPIServerStorage runs the storage tests of k8s.io/apiserver through a proxy that has limits and a revision offset.
// It leaves out the tests of undecodable objects, which need the internals of package etcd3 and ask nothing new of the datastore.
func TestAPIServerStorage(t *testing.T) {
	var running sync.WaitGroup
	start := func(slots chan struct{}, cached bool, tests map[string]storageTest) {
		for name, test := range tests {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				t.Run(fmt.Sprintf("%s with cache=%t", name, cached), func(t *testing.T) {
					test(t.Context(), t, newAPIServerStorage(t, cached, name))
				})
			})
		}
	}
	// The tests mostly wait, so more of them run at once than t.Parallel would allow.
	many, one := make(chan struct{}, 8), make(chan struct{}, 1)
	start(many, true, testsWithCache)
	start(many, true, testsOfBoth)
	start(many, false, testsWithoutCache)
	start(many, false, testsOfBoth)
	running.Wait()
	start(one, true, testsOfFeatureGates)
	start(one, false, testsOfFeatureGates)
	running.Wait()
}

func (s *apiServerStorage) checkStored(ctx context.Context, t *testing.T, key string) {
	NewWithT(t).Expect(s.client.KV.Get(ctx, storagePrefix+key)).To(HaveField("Kvs", HaveLen(1)))
}

// checkReads checks that a list has read no more objects than it had to. A watch cache reads none.
func (s *apiServerStorage) checkReads(t *testing.T, _, objects uint64) {
	if !s.cached {
		NewWithT(t).Expect(s.transformer.original.GetReadsAndReset()).To(Equal(objects))
	}
}

func (s *apiServerStorage) raiseRevision(ctx context.Context, t *testing.T) int64 {
	response, err := s.client.Put(ctx, "unrelated", "value")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return response.Header.Revision
}

// compact compacts as an API server does, and waits until the storage layer has noticed.
func (s *apiServerStorage) compact(ctx context.Context, t *testing.T, resourceVersion string) {
	g := NewWithT(t)
	revision, err := strconv.ParseInt(resourceVersion, 10, 64)
	g.Expect(err).NotTo(HaveOccurred())
	s.compactions, _, _, err = etcd3.Compact(ctx, s.client.Client, s.compactions, revision)
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(s.CompactRevision).WithTimeout(time.Minute).Should(Equal(revision))
}
