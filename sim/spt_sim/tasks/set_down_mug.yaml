like: put_mug_on_tray
rough_share: 0.5
