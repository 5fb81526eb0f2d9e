# One task for a headless agent. Set the image, the repository and the task, and create the key first:
#
#   kubectl create secret generic agent-key --from-literal=ANTHROPIC_API_KEY=...
#   kubectl apply -f ceiling.yaml -f job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: agent
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      # With the three settings marked below, this gives Cordon its full backend.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: clone
          image: cordon-agent
          imagePullPolicy: IfNotPresent
          command: [sh, -ec, 'mkdir /work/home; git clone --quiet -- "$REPOSITORY" /work/project']
          env:
            - { name: REPOSITORY, value: "https://git.example.com/team/project.git" }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: work, mountPath: /work }
      containers:
        - name: agent
          image: cordon-agent
          imagePullPolicy: IfNotPresent
          workingDir: /work/project
          # Cordon judges each call, so the agent's own prompts are off.
          args: [claude, --permission-mode, bypassPermissions, -p, "Make the tests pass."]
          envFrom:
            - secretRef: { name: agent-key }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            # For the full backend. Cordon puts a seccomp filter of its own on each command.
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
          volumeMounts:
            - { name: work, mountPath: /work }
            - { name: ceiling, mountPath: /etc/cordon, readOnly: true }
      volumes:
        - { name: work, emptyDir: {} }
        - { name: ceiling, configMap: { name: cordon-ceiling } }
