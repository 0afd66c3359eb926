package resources

// LabelKamajiProject is on the objects that Kamaji manages, both in the management cluster and inside a tenant.
const LabelKamajiProject = "kamaji.clastix.io/project"

// ResourceKamajiObjects is the name of the handler that prepares the inside of a tenant for the stop of Kamaji's pods.
const ResourceKamajiObjects = "kamaji-objects"
