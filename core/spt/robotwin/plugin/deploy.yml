# Defaults for both generations of RoboTwin's evaluator. Change them with --overrides.
policy_name: SPT
checkpoint: null
preference: null
device: null  # a pretrained backbone takes the GPU, if there is one

# XPolicyLab's server. Without a host it would listen on every interface.
protocol: ws
host: 127.0.0.1
port: 19000

# The legacy evaluator.
task_config: demo_clean
ckpt_setting: spt
instruction_type: unseen
seed: 0
