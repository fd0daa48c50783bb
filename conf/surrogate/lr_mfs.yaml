name: lr_mfs
