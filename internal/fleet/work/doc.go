// Package work applies the objects of a Work to a member cluster, and prunes those that have left the Work.
//
// The hub packs a Work's manifests into an Order. An Applier executes the order, either in the agent or in the hub itself,
// and returns a Result. An inventory on the member cluster records the Work's objects, so that a later order can prune them.
// A Monitor watches those objects, so that drift is repaired and health is reported when an object changes.
package work
