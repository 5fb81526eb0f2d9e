apiVersion: v1
kind: ConfigMap
metadata:
  name: cordon-ceiling
data:
  ceiling.json: |
    {
      // What the default profile allows and no more, and no push to a code host.
      "extends": ["default", "no-push"],
      "ceiling": {
        "contact": "the owners of the ConfigMap cordon-ceiling",
        "exec": false,
        "trust": false,
        // On a node that cannot give the full backend, no command runs.
        "weakest_backend": "linux"
      }
    }
