// Left to itself, Swagger UI may send the description's address to an outside validator.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null, tryItOutEnabled: true });
