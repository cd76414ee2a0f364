wattflow_layer(report wattflow_record csv)
