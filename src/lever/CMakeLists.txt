wattflow_layer(lever wattflow_device)
