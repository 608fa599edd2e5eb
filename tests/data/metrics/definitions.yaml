# The kinds of the autoscaling run, with the fields that it may set and no others.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers, shortNames: [vpa]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [targetRef]
              properties:
                targetRef: *anything
                updatePolicy:
                  type: object
                  properties:
                    updateMode: {type: string, enum: ["Off", Initial, Recreate, InPlaceOrRecreate, Auto]}
                    minReplicas: {type: integer}
                resourcePolicy:
                  type: object
                  properties:
                    containerPolicies:
                      type: array
                      items:
                        type: object
                        properties:
                          containerName: {type: string}
                          controlledValues: {type: string, enum: [RequestsAndLimits, RequestsOnly]}
                          controlledResources: {type: array, items: {type: string}}
                          minAllowed: *anything
                          maxAllowed: *anything
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: controlplanes.c5c3.io}
spec:
  group: c5c3.io
  scope: Namespaced
  names: {kind: ControlPlane, plural: controlplanes}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                sizing:
                  type: object
                  properties:
                    profile: {type: string}
                    placement:
                      type: object
                      properties:
                        api:
                          type: object
                          properties:
                            replicas: {type: integer}
                            verticalAutoscaling:
                              type: object
                              properties:
                                # An operator from before InPlaceOrRecreate.
                                updateMode: {type: string, enum: ["Off", Initial, Recreate]}
                                minReplicas: {type: integer}
                                minAllowed: *anything
                                maxAllowed: *anything
                    keystone:
                      type: object
                      properties:
                        api:
                          type: object
                          properties:
                            autoscaling:
                              type: object
                              properties:
                                minReplicas: {type: integer}
                                maxReplicas: {type: integer}
                                targetCPUUtilization: {type: integer}
                                behavior: *anything
