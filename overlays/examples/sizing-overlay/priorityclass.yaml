# Both phases name this class. Only the first applies it, so deleting the second leaves it in place.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: cobaltcore-platform}
value: 1000000
globalDefault: false
description: Platform pods outrank tenant pods and yield to the system classes.
