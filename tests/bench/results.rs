// The results of the tools. Both servers include this file, so that they do the same work.

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Total {
    total: i64,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Product {
    sku: String,
    name: String,
    price_cents: u32,
    in_stock: bool,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Matches {
    products: Vec<Product>,
}

fn total(count: usize) -> Total {
    Total { total: count as i64 }
}

fn products(query: &str) -> impl Iterator<Item = Product> {
    (0..).map(move |n| Product {
        sku: format!("SKU-{n:05}"),
        name: format!("{query} no. {n}"),
        price_cents: 499 + n,
        in_stock: n % 3 != 0,
    })
}

/// Gives `$then` the names of the tools that bring a server up to fifty.
macro_rules! with_fillers {
    ($then:ident) => {
        $then! {
            t01 t02 t03 t04 t05 t06 t07 t08 t09 t10 t11 t12 t13 t14 t15 t16 t17 t18 t19 t20 t21
            t22 t23 t24 t25 t26 t27 t28 t29 t30 t31 t32 t33 t34 t35 t36 t37 t38 t39 t40 t41 t42
        }
    };
}
