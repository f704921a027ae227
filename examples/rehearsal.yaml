# Kubernetes 1.25 accepts both. `make rehearse` asks a real 1.29 API server.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: CRON_TZ=Europe/Oslo 0 3 * * *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: report, image: example.com/report:1}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: archive
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  glusterfs: {endpoints: gluster, path: archive}
