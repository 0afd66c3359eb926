apiVersion: v2
name: tenon
description: Kubernetes control planes as pods, and a hub for any cluster
type: application
version: 0.1.0
kubeVersion: ">=1.31.0-0"
