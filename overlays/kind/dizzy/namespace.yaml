# The Gateway's listener https-dizzy admits routes from this namespace by its name.
apiVersion: v1
kind: Namespace
metadata: {name: dizzy}
