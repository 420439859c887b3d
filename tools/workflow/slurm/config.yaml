# A Snakemake profile for Slurm. It needs snakemake-executor-plugin-slurm.
executor: slurm
jobs: 100
keep-going: true
retries: 2
latency-wait: 60
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: standard
# set-resources:
#   stain:
#     gpu: 1
