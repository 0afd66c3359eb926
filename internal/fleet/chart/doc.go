// Package chart pulls a Helm chart from an OCI registry, and renders it into a Work's manifests.
//
// A chart is a program from outside. Helm's engine can't be cancelled, and a template can ask for any amount of memory.
// So Render starts this program again as a child process with limits, which gets its input on stdin and has no environment.
package chart
