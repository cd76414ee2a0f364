wattflow_layer(report wattflow_model csv)
