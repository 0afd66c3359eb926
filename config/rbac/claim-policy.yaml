# RBAC can't limit a role to the objects that its holder has created. This policy does that for the role tenon-claimer.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tenon-claimer
  labels:
    app.kubernetes.io/name: tenon
spec:
  # This field is replaced as a whole, so kubectl would report a change each time if it lacked the defaults.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [tenon.dev], apiVersions: ["*"], resources: [tenantclaims], scope: Namespaced}
  matchConditions:
    # The operator, the namespace's administrators and Kubernetes' own controllers could delete the tenant anyway.
    - name: may-not-delete-tenants
      expression: >-
        !authorizer.group('tenon.dev').resource('tenantcontrolplanes').namespace(request.namespace).check('delete').allowed()
  variables:
    - name: claimedBy
      expression: "(request.operation == 'CREATE' ? object : oldObject).spec.claimedBy"
    - name: podUID
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([''])[0]
  validations:
    - expression: >-
        variables.claimedBy.username == request.userInfo.username && variables.claimedBy.?podUID.orValue('') == variables.podUID
      reason: Forbidden
      messageExpression: >-
        'This claim belongs to another job, of the user ' + variables.claimedBy.username + '. Only that job can change or release it.'
    # With a finalizer of its own, or with Tenon's annotations, a job could keep a tenant for longer than its claim allows.
    - expression: >-
        request.operation == 'DELETE' ||
        object.metadata.?finalizers.orValue([]) == (request.operation == 'CREATE' ? [] : oldObject.metadata.?finalizers.orValue([])) &&
        object.metadata.?annotations.orValue({}) == (request.operation == 'CREATE' ? {} : oldObject.metadata.?annotations.orValue({}))
      reason: Forbidden
      message: A job can't set or remove the finalizers or the annotations of a claim.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tenon-claimer
  labels:
    app.kubernetes.io/name: tenon
spec:
  policyName: tenon-claimer
  validationActions: [Deny]
