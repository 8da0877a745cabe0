//! The names of the reference cases, by topic. Each becomes a test.

cases! {
    core: [
        loocv_degrees, select_degree_min, select_degree_1se, kfold_given_folds, regression_metrics,
        loocv_pools_rmse_and_r2, kfold_random_repeated, all_other_columns, degree_0_to_24,
        skewed_x_degree_10, timestamps_as_x, collinear_copy, leverage_one, exact_fit_takes_simplest,
        sorted_file_is_shuffled, logistic_given_folds, logistic_loocv, logistic_degrees,
        separated_classes, auc_undefined_in_some_folds, portfolio, portfolio_as_expression,
        skewed_mean, coefficients, constant_column, bca_with_fewer_replicates_than_rows,
        biasvar_fixed_design, biasvar_random_design, biasvar_real_data, unknown_column,
        more_folds_than_rows
    ]
    models: [
        knn_with_ties, knn_loocv_rescales_each_fold, knn_classifier, knn_duplicate_rows,
        logistic_interactions, loess_gaussian, loess_symmetric, loess_two_features,
        loess_extrapolates, ridge, lasso, ridge_loocv, ridge_logistic, lda, qda, multinomial,
        screen_inside_folds, forward_inside_folds, screening_right_way, screening_then_logistic,
        criteria, test_file, nested, paired_comparison, formula_terms, predict_new_rows,
        time_split_sorts_rows, leave_one_group_out, group_kfold, monte_carlo, bootstrap_error,
        target_column_never_a_feature
    ]
    bootstrap: [
        z_and_t, studentized, many_statistics, bca_tied_median, clusters, strata,
        difference_of_groups, paired_groups, per_cluster_total, block, block_short_series, circular,
        circular_short_series, stationary, stationary_short_series, time_picks_blocks,
        parametric_exponential, parametric_normal_keeps_covariance, parametric_regression,
        residual_regression, wild_regression, logistic_coefficients
    ]
    biasvar: [
        knn_closed_form, loess_closed_form, linear_truth_has_no_bias, bayes_error, double_descent,
        df_and_vc_linear, df_knn, df_loess, df_ridge, vc_logistic, simulated_portfolios
    ]
    input: [
        clean, excel_bom_crlf, cr_line_ends, utf16_tabs, pipes, decimal_comma, sep_line,
        thousands_commas, thousands_points, currency, spaces_after_commas, header_case_and_spaces,
        names_with_punctuation, title_rows, comment_lines, blank_rows, trailing_separator,
        total_row, units_row, windows_1252_unused_column, windows_1252_used_column,
        windows_1252_named, pandas_index, id_column, r_row_names_short_header, missing_markers,
        missing_in_unused_column, late_decimal, late_word_among_numbers, infinity, long_row,
        unclosed_quote, repeated_name, header_only, empty
    ]
    trust: [
        no_events, three_events_against_none, no_errors, incomplete_pairs,
        constant_but_for_rounding, logistic_with_one_huge_value, auc_of_extreme_probabilities,
        excluding_is_not_consent, a_date_feature_is_not_consent, numbered_times,
        a_panel_by_its_shape, oversampled_copies, target_is_a_sum_of_features,
        rare_class_is_chosen_by_brier, a_replicated_experiment_is_no_panel
    ]
    files: [
        labels_that_start_like_months, day_and_month_only, two_digit_years,
        four_digit_format_on_two_digits, weeks, na_among_two_letter_codes, not_na,
        three_header_rows, survey_header_rows, logger_header_rows, units_row_with_dashes,
        header_rows_option, stacked_tables, lists_of_choices, thousands_and_millions,
        columns_aligned_with_spaces, sparse_comments, stray_quotes, a_number_that_means_missing,
        zeros_and_caps_are_numbers
    ]
    trees: [
        regression_tree, classification_tree, forest, bagging, boost, boost_classes,
        many_levels_of_noise, defaults_on_bikeshare, defaults_on_carseats
    ]
    families: [
        poisson_with_offset, weighted_least_squares, weights_are_copies, natural_spline,
        principal_components, elastic_net
    ]
    formats: [
        parquet, workbook, workbook_of_two_sheets
    ]
    decisions: [
        counted_metrics, choose_a_threshold, ranking_and_calibration, auc_of_given_scores,
        optimism_corrected_auc, odds_ratios, importance, learning_curve, prediction_intervals, lags,
        by_two_columns
    ]
    permute: [
        two_groups_exact, pairs_exact, correlation, several_groups, several_outcomes, within_strata,
        model_against_chance
    ]
}
