wattflow_layer(service
  wattflow_control
  wattflow_engine
  wattflow_record
  wattflow_report
  wattflow_format
  wattflow_model
)
