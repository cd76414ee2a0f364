wattflow_layer(engine wattflow_model)
