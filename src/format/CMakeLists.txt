wattflow_layer(format wattflow_model csv)
