-- The six reference scans. One query a line, after its name.
/* q1_filter */ SELECT count(*), sum(qty) FROM sales WHERE qty > 25 AND store_id <= 50;
/* q2_grouped_sums */ SELECT region, status, sum(price), sum(price*(1-discount)), avg(qty), count(*) FROM sales GROUP BY region, status ORDER BY region, status;
/* q3_date_range */ SELECT sum(price*discount) FROM sales WHERE sold_on >= DATE '2021-01-01' AND sold_on < DATE '2022-01-01' AND discount BETWEEN 0.05 AND 0.07 AND qty < 24;
/* q4_top_products */ SELECT product_id, sum(price) FROM sales GROUP BY product_id ORDER BY 2 DESC LIMIT 10;
/* q5_join */ SELECT st.city, sum(s.price), count(*) FROM sales s JOIN stores st ON st.store_id = s.store_id GROUP BY st.city ORDER BY st.city;
/* q6_one_id */ SELECT * FROM sales WHERE id = 3141592;
