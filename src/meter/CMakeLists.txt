find_package(Threads REQUIRED)
wattflow_layer(meter wattflow_model wattflow_batch wattflow_device Threads::Threads)
