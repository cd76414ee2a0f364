wattflow_layer(service
  wattflow_model
)
