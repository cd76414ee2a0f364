wattflow_layer(model wattflow_base)
