wattflow_layer(device wattflow_base)
